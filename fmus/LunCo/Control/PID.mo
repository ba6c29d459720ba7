within LunCo.Control;
block PID "A limited controller. The derivative acts on the filtered measurement, and the integral does not wind up."
  parameter Real kp = 1;
  parameter Real ki(unit = "1/s") = 0;
  parameter Real kd(unit = "s") = 0;
  parameter Real filter_time(unit = "s", min = 1e-12) = 0.01;
  parameter Real tracking_time(unit = "s", min = 1e-12) = 0.1 "How fast the integral gives way at a limit";
  parameter Real low = -1e30;
  parameter Real high = 1e30;
  input Real setpoint = 0;
  input Real measurement = 0;
  output Real y;
  Real integral(start = 0, fixed = true);
  Real filtered;
  Real unlimited;
initial equation
  filtered = measurement;
equation
  filter_time * der(filtered) = measurement - filtered;
  unlimited = kp * (setpoint - measurement) + integral - kd * der(filtered);
  y = min(max(unlimited, low), high);
  der(integral) = ki * (setpoint - measurement) + (if ki > 0 or ki < 0 then (y - unlimited) / tracking_time else 0);
end PID;
