within LunCo.Thermal;
model Mass "A lump at one temperature"
  HeatPort port;
  parameter Real heat_capacity(unit = "J/K", min = 0) = 1000;
  parameter Real initial_temperature(unit = "K", min = 0) = 293.15;
  output Real temperature(unit = "K", start = initial_temperature, fixed = true, nominal = 300);
equation
  temperature = port.T;
  heat_capacity * der(temperature) = port.Q;
end Mass;
