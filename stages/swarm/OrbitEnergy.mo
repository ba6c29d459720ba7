model OrbitEnergy "Of a body of 1 kg that a mass at the origin attracts"
  parameter Real attraction(unit = "m3/s2") = 1;
  input Real x(unit = "m") = 1;
  input Real y(unit = "m") = 0;
  input Real z(unit = "m") = 0;
  input Real speed(unit = "m/s") = 0;
  output Real energy(unit = "J/kg");
equation
  energy = speed^2/2 - attraction/sqrt(max(x^2 + y^2 + z^2, 1e-12));
end OrbitEnergy;
