within LunCo.Guidance;
model PoweredDescent "Vertical landing: coast, brake along a profile of speed over height, shut down on the legs"
  parameter Real gravity(unit = "m/s2") = 1.62;
  parameter Real max_thrust(unit = "N", min = 1e-9) = 8000 "Of all engines at full throttle";
  parameter Real braking(unit = "m/s2", min = 1e-9) = 1.5 "Deceleration along the profile";
  parameter Real touchdown_speed(unit = "m/s", min = 1e-3) = 0.8;
  parameter Real gate(unit = "m", min = 0) = 1.5 "Height below which the speed is held";
  parameter Real gain(unit = "1/s", min = 0) = 2.5 "On the error in speed";
  parameter Real least_throttle(unit = "1") = 0.1 "While the engines are lit";
  parameter Real cutoff_load(unit = "N") = 2000 "Load on the legs that ends the burn";

  input Real height(unit = "m") = 0 "Of the feet above the ground";
  input Real height_valid = 1 "0 while the ground is out of the altimeter's reach";
  input Real climb_rate(unit = "m/s") = 0;
  input Real mass(unit = "kg") = 1;
  input Real leg_load(unit = "N") = 0 "Sum over the legs";

  output Real throttle(unit = "1");
  output Real target_rate(unit = "m/s") "The profile's climb rate at this height";
  output Real ignited(start = 0, fixed = true) "Leaves 0 for good when the coast meets the profile";
  output Real landed(start = 0, fixed = true) "Leaves 0 for good when the legs take the cutoff load";
protected
  constant Real latch_time(unit = "s") = 0.05;
  Real demand(unit = "m/s2") "Acceleration that the engines are to give";
equation
  target_rate = -sqrt(touchdown_speed ^ 2 + 2 * braking * max(height - gate, 0));
  latch_time * der(ignited) = if ignited > 0 or (height_valid > 0.5 and climb_rate < target_rate) then 1 - ignited else 0;
  latch_time * der(landed) = if landed > 0 or leg_load > cutoff_load then 1 - landed else 0;
  demand = gravity + (if height > gate then braking else 0) + gain * (target_rate - climb_rate);
  throttle = if ignited > 0 and landed <= 0 then min(max(mass * demand / max_thrust, least_throttle), 1) else 0;
end PoweredDescent;
