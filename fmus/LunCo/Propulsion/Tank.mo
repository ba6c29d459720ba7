within LunCo.Propulsion;
model Tank "A store of propellant that feeds until it is empty"
  parameter Real load(unit = "kg", min = 0) = 200 "Propellant at the start";
  input Real mass_flow(unit = "kg/s") = 0 "What the engines draw";
  output Real propellant(unit = "kg", start = load, fixed = true) "What is left";
  output Real used(unit = "kg") "What has been drawn";
  output Real feed(unit = "1") "1 while there is propellant, then 0";
equation
  feed = if propellant > 0 then 1 else 0;
  der(propellant) = -feed * mass_flow;
  used = load - propellant;
end Tank;
