model Heater "A hot plate, which stores the power that it is given and loses heat to the room"
  // Each input and parameter is a port named inputs:NAME, and each output is a port named outputs:NAME.
  input Real power(unit = "W") = 1500 "Electrical power";
  parameter Real capacity(unit = "J/K") = 3 "Heat capacity: that of a foil, so that it glows in seconds";
  parameter Real conductance(unit = "W/K") = 1.5 "To the room";
  parameter Real room(unit = "K") = 293;
  output Real temperature(unit = "K", start = room, fixed = true);
  output Real loss(unit = "W") "The heat that leaves the plate";
equation
  // Equations are no assignments: write them in any order, and either way round.
  loss = conductance * (temperature - room);
  capacity * der(temperature) = power - loss;
end Heater;
