within LunCo.Sensors;
model Voltmeter "Goes in parallel, and draws no current"
  extends Electrical.TwoPin;
equation
  current = 0;
end Voltmeter;
