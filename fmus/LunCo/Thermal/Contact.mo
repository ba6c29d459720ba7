within LunCo.Thermal;
model Contact "Passes heat in proportion to the difference in temperature, while two parts are pressed together"
  HeatPort a;
  HeatPort b;
  parameter Real conductance(unit = "W/K", min = 0) = 1;
  parameter Real least_load(unit = "N") = 1 "Up to this, they are apart";
  input Real load(unit = "N") = 0;
  output Real heat(unit = "W") "From a to b";
equation
  heat = if load > least_load then conductance * (a.T - b.T) else 0;
  a.Q = heat;
  b.Q = -heat;
end Contact;
