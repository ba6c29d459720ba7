within LunCo.Electrical;
model Diode "Conducts above its knee, along a straight line"
  extends TwoPin;
  parameter Real knee(unit = "V") = 0.6;
  parameter Real on_resistance(unit = "Ohm", min = 0) = 1e-2;
  parameter Real leakage(unit = "S", min = 0) = 1e-9;
equation
  current = leakage * voltage + (if voltage > knee then (voltage - knee) / on_resistance else 0);
end Diode;
