within LunCo.Electrical;
model Battery "A voltage that is linear in the state of charge, behind a resistance"
  extends TwoPin(voltage(start = full_voltage));
  parameter Real capacity(unit = "A.h", min = 0) = 20;
  parameter Real full_voltage(unit = "V") = 32;
  parameter Real empty_voltage(unit = "V") = 26;
  parameter Real resistance(unit = "Ohm", min = 0) = 0.05;
  parameter Real initial_charge(unit = "1", min = 0, max = 1) = 1;
  output Real charge(unit = "1", start = initial_charge, fixed = true) "State of charge";
  output Real open_voltage(unit = "V") "With no load";
  output Real heat(unit = "W") "Lost in the resistance";
equation
  open_voltage = empty_voltage + (full_voltage - empty_voltage) * charge;
  voltage = open_voltage + resistance * current;
  3600 * capacity * der(charge) = current;
  heat = resistance * current ^ 2;
  assert(charge >= 0, "the battery is empty");
end Battery;
