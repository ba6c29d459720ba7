within LunCo.Electrical;
model VoltageSource "Holds the voltage that it is given"
  extends TwoPin;
  input Real setpoint(unit = "V") = 0;
equation
  voltage = setpoint;
end VoltageSource;
