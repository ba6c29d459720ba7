model Gauges "What joints.usda judges, from where its bodies are"
  input Real coupler_x(unit = "m");
  input Real coupler_y(unit = "m");
  input Real coupler_roll(unit = "rad");
  input Real rocker_angle(unit = "rad");
  input Real load_x(unit = "m");
  input Real load_y(unit = "m");
  output Real gap(unit = "m") "between the ends of the coupler and the rocker";
  output Real chain_length(unit = "m") "from its top to the centre of its load";
equation
  gap = sqrt((coupler_x + 0.65*sin(coupler_roll) - (0.3 + 0.8*sin(rocker_angle)))^2
           + (coupler_y - 0.65*cos(coupler_roll) - (2.2 - 0.8*cos(rocker_angle)))^2);
  chain_length = sqrt((load_x - 2.2)^2 + (load_y - 3)^2);
end Gauges;
