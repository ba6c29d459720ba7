within LunCo.Propulsion;
model Engine "A cluster of equal throttleable engines behind one valve, at constant exhaust speed"
  parameter Integer engine_count(min = 1) = 1 "Engines in the cluster";
  parameter Real rated_thrust(unit = "N", min = 0) = 2000 "Of one engine at full throttle";
  parameter Real exhaust_speed(unit = "m/s", min = 1) = 3000 "Effective: thrust over mass flow";
  parameter Real lag(unit = "s", min = 1e-3) = 0.12 "Time constant of the valve";
  input Real throttle(unit = "1") = 0 "Command, 0 to 1";
  input Real feed(unit = "1") = 1 "0 once the tank is empty";
  output Real thrust(unit = "N") "Of the cluster";
  output Real engine_thrust(unit = "N") "Of one engine";
  output Real mass_flow(unit = "kg/s") "Of the cluster";
  Real valve(unit = "1", start = seated, fixed = true) "Opening; negative while it is pressed on its seat";
protected
  // A lag towards zero would leak for ever. Driven past its seat, the valve shuts in finite time.
  constant Real seated = -0.05;
equation
  lag * der(valve) = (if throttle > 0 then min(throttle, 1) else seated) - valve;
  engine_thrust = rated_thrust * feed * max(valve, 0);
  thrust = engine_count * engine_thrust;
  mass_flow = thrust / exhaust_speed;
end Engine;
