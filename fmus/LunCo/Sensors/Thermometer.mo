within LunCo.Sensors;
model Thermometer "Follows a thermal node with a lag, and draws no heat"
  Thermal.HeatPort port;
  parameter Real time_constant(unit = "s", min = 1e-12) = 1;
  output Real temperature(unit = "K", nominal = 300);
initial equation
  temperature = port.T;
equation
  port.Q = 0;
  time_constant * der(temperature) = port.T - temperature;
end Thermometer;
