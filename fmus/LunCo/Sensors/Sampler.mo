within LunCo.Sensors;
block Sampler "An analogue-to-digital converter: samples, adds its bias, rounds and holds"
  parameter Real period(unit = "s", min = 1e-9) = 0.1;
  parameter Real resolution(min = 0) = 0 "0 for none";
  parameter Real bias = 0;
  input Real u = 0;
  discrete output Real y(start = 0, fixed = true);
equation
  when sample(0, period) then
    y = if resolution > 0 then resolution * floor((u + bias) / resolution + 0.5) else u + bias;
  end when;
end Sampler;
