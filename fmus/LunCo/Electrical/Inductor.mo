within LunCo.Electrical;
model Inductor "Stores flux"
  extends TwoPin(current(start = 0, fixed = true));
  parameter Real inductance(unit = "H", min = 0) = 1e-3;
equation
  inductance * der(current) = voltage;
end Inductor;
