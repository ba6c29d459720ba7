within LunCo.Electrical;
model Ground "The reference of a circuit. Each circuit needs one."
  Pin p;
equation
  p.v = 0;
end Ground;
