within LunCo.Thermal;
model Heater "Puts in the heat that it is given"
  HeatPort port;
  input Real heat(unit = "W") = 0;
  output Real energy(unit = "J", start = 0, fixed = true) "Put in so far";
equation
  port.Q = -heat;
  der(energy) = heat;
end Heater;
