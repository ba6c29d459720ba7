within LunCo.Sensors;
model Ammeter "Goes in series, and drops no voltage"
  extends Electrical.TwoPin;
equation
  voltage = 0;
end Ammeter;
