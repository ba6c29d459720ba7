within LunCo.Electrical;
model Switch "A small resistance while closed, and a large one while open"
  extends TwoPin;
  parameter Real on_resistance(unit = "Ohm", min = 0) = 1e-3;
  parameter Real off_resistance(unit = "Ohm", min = 0) = 1e9;
  input Real closed = 1 "From 0.5";
equation
  voltage = current * (if closed >= 0.5 then on_resistance else off_resistance);
end Switch;
