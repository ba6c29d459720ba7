within LunCo.Thermal;
model Sink "Holds the temperature that it is given"
  HeatPort port;
  input Real temperature(unit = "K") = 293.15;
  output Real heat(unit = "W") "Taken in";
equation
  port.T = temperature;
  heat = port.Q;
end Sink;
