within LunCo.Thermal;
model Radiator "A grey surface that sees only its surroundings"
  HeatPort port;
  parameter Real area(unit = "m2", min = 0) = 1;
  parameter Real emissivity(unit = "1", min = 0, max = 1) = 0.85;
  input Real surroundings(unit = "K") = 3;
  output Real heat(unit = "W") "Radiated";
  output Real energy(unit = "J", start = 0, fixed = true) "Radiated so far";
  constant Real sigma(unit = "W/(m2.K4)") = 5.670374419e-8;
equation
  heat = emissivity * sigma * area * (port.T ^ 4 - surroundings ^ 4);
  port.Q = heat;
  der(energy) = heat;
end Radiator;
