within LunCo.Control;
block Thermostat "On below one level, until above another"
  parameter Real low = 0;
  parameter Real high = 1;
  input Real u = 0;
  output Boolean on(start = false, fixed = true);
equation
  on = u < low or (pre(on) and u <= high);
end Thermostat;
