within LunCo.Electrical;
model Load "Draws a given power, as a regulated supply does. Below its least voltage it is a resistor."
  extends TwoPin;
  parameter Real least_voltage(unit = "V", min = 1e-9) = 18;
  input Real demand(unit = "W") = 0;
equation
  current = demand * voltage / max(abs(voltage), least_voltage) ^ 2;
end Load;
