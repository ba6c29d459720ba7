within LunCo.Electrical;
model Resistor "Ohm's law"
  extends TwoPin;
  parameter Real resistance(unit = "Ohm", min = 0) = 1;
equation
  voltage = resistance * current;
end Resistor;
