model VehicleLedger "Compares the energy in the charge that the rover has drawn with what it has to show for it"
  constant Real mass(unit = "kg") = 200;
  constant Real rolling_mass(unit = "kg") = mass + 4 * 0.5 / 0.25 ^ 2 "With the wheels' inertia";
  constant Real weight(unit = "N") = mass * 1.62;
  constant Real slope(unit = "rad") = 0.174532925;
  constant Real first_height(unit = "m") = 0.4 + 0.297 * cos(slope);
  input Real charge(unit = "1") = 1;
  input Real heat(unit = "W") = 0 "In the battery and the winding";
  input Real height(unit = "m") = 0;
  input Real speed(unit = "m/s") = 0;
  output Real drawn(unit = "J") "From 2 A.h, at a voltage that falls from 32 V to 26 V";
  output Real lost(unit = "J", start = 0, fixed = true) "As heat";
  output Real distance(unit = "m", start = 0, fixed = true);
  output Real climb(unit = "J");
  output Real spent_share(unit = "1") "Of what passes the gearbox";
equation
  drawn = 7200 * (1 - charge) * (32 - 3 * (1 - charge));
  der(lost) = heat;
  der(distance) = speed;
  climb = weight * (height - first_height);
  spent_share = (climb + rolling_mass * speed ^ 2 / 2 + 0.05 * weight * cos(slope) * distance) / max(0.85 * (drawn - lost), 1);
end VehicleLedger;
