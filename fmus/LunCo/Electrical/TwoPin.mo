within LunCo.Electrical;
partial model TwoPin "What all components with two terminals share"
  Pin p;
  Pin n;
  output Real voltage(unit = "V") "From n up to p";
  output Real current(unit = "A") "Through it from p to n";
  output Real power(unit = "W") "Taken from the circuit";
equation
  voltage = p.v - n.v;
  current = p.i;
  p.i + n.i = 0;
  power = voltage * current;
end TwoPin;
