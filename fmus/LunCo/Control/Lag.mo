within LunCo.Control;
block Lag "A first-order lag"
  parameter Real time_constant(unit = "s", min = 1e-12) = 1;
  parameter Real initial_value = 0;
  input Real u = 0;
  output Real y(start = initial_value, fixed = true);
equation
  time_constant * der(y) = u - y;
end Lag;
