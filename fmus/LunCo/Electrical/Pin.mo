within LunCo.Electrical;
connector Pin "A terminal"
  Real v(unit = "V");
  flow Real i(unit = "A") "Into the component";
end Pin;
