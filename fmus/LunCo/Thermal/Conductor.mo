within LunCo.Thermal;
model Conductor "Passes heat in proportion to the difference in temperature"
  HeatPort a;
  HeatPort b;
  parameter Real conductance(unit = "W/K", min = 0) = 1;
  output Real heat(unit = "W") "From a to b";
equation
  heat = conductance * (a.T - b.T);
  a.Q = heat;
  b.Q = -heat;
end Conductor;
