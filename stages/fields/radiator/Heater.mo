model Heater "A resistor that a thermostat switches"
  parameter Real voltage(unit = "V") = 28;
  parameter Real resistance(unit = "Ohm", min = 0) = 196;
  parameter Real low(unit = "K") = 14 "It is switched on below this rise";
  parameter Real high(unit = "K") = 18 "and off above this";
  input Real rise(unit = "K") = 0;
  output Boolean on(start = false, fixed = true);
  output Real power(unit = "W");
  output Real energy(unit = "J", start = 0, fixed = true) "Delivered so far";
equation
  on = rise < low or (pre(on) and rise <= high);
  power = if on then voltage ^ 2 / resistance else 0;
  der(energy) = power;
end Heater;
