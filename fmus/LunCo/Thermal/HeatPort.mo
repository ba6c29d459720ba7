within LunCo.Thermal;
connector HeatPort "A thermal contact"
  Real T(unit = "K", start = 293.15, nominal = 300);
  flow Real Q(unit = "W") "Into the component";
end HeatPort;
