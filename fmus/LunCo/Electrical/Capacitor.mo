within LunCo.Electrical;
model Capacitor "Stores charge"
  extends TwoPin(voltage(start = initial_voltage, fixed = true));
  parameter Real capacitance(unit = "F", min = 0) = 1e-3;
  parameter Real initial_voltage(unit = "V") = 0;
equation
  capacitance * der(voltage) = current;
end Capacitor;
