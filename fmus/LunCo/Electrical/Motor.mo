within LunCo.Electrical;
model Motor "A permanent-magnet DC motor behind a lossless, current-limited drive. It regenerates when it holds back."
  extends TwoPin;
  parameter Real torque_constant(unit = "N.m/A", min = 1e-9) = 0.1 "Also its back EMF, in V.s/rad";
  parameter Real resistance(unit = "Ohm", min = 1e-9) = 0.5 "Of the winding";
  parameter Real max_current(unit = "A", min = 0) = 20 "In the winding";
  input Real throttle(unit = "1") = 0 "The share of the supply's voltage that the winding gets, from -1 to 1";
  input Real speed(unit = "rad/s") = 0 "Of the shaft";
  output Real torque(unit = "N.m");
  output Real winding_current(unit = "A");
  output Real heat(unit = "W") "Lost in the winding";
protected
  Real emf(unit = "V");
  Real duty(unit = "1");
  Real asked(unit = "A") "The winding's current if it had no limit";
equation
  emf = torque_constant * speed;
  duty = max(-1, min(1, throttle));
  asked = (duty * voltage - emf) / resistance;
  winding_current = max(-max_current, min(max_current, asked));
  torque = torque_constant * winding_current;
  heat = resistance * winding_current ^ 2;
  current = winding_current * (duty + resistance * (winding_current - asked) / max(voltage, 1e-3));
end Motor;
