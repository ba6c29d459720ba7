within LunCo.Propulsion;
model PlumePhotometry "Length and light of one nozzle's free jet in vacuum. docs/models/plume.md derives it."
  parameter Integer engine_count(min = 1) = 1 "Equal nozzles that share the thrust and the flow";
  parameter Real rated_thrust(unit = "N", min = 1e-9) = 2000 "Of one engine; gives render_throttle 1";
  parameter Real gamma(unit = "1", min = 1) = 1.25 "Ratio of the exhaust's specific heats";
  parameter Real exit_mach(unit = "1", min = 1) = 4.5 "Mach number on the exit plane";
  parameter Real visible_flux(unit = "Pa", min = 1e-9) = 200 "Momentum flux density at which the gas fades";
  parameter Real efficacy(unit = "lm/W", min = 0) = 0.02 "Light for each watt of the jet's kinetic power";
  parameter Real envelope_length(unit = "m", min = 1e-9) = 3.6 "Length of the cone that draws the flame";

  input Real thrust(unit = "N") = 0 "Delivered by the whole cluster";
  input Real mass_flow(unit = "kg/s") = 0 "Of the whole cluster";
  input Real exit_radius(unit = "m") = 0.2 "Of one nozzle";
  input Real exit_area(unit = "m2") = 0.1257 "Of one nozzle";

  output Real nozzle_thrust(unit = "N");
  output Real nozzle_flow(unit = "kg/s");
  output Real exit_pressure(unit = "Pa") "Static, on the exit plane";
  output Real momentum_flux(unit = "N") "Through the exit plane";
  output Real exit_speed(unit = "m/s");
  output Real jet_length(unit = "m") "To where the gas fades";
  output Real render_throttle(unit = "1") "Thrust over rated thrust, up to 1";
  output Real visual_length_fraction(unit = "1") "Jet length over envelope length, up to 1";
  output Real intensity(unit = "lm") "Luminous power of one plume";
  output Real radius(unit = "m") "Of the sphere that stands for the plume as a light";
protected
  constant Real pi = 3.141592653589793;
  parameter Real focus = gamma * (gamma - 1) * exit_mach ^ 2 "The jet's flux falls off its axis as cos^focus";
equation
  // Divide first: pressure and length belong to one nozzle, and are not linear in the totals.
  nozzle_thrust = max(thrust, 0) / engine_count;
  nozzle_flow = max(mass_flow, 0) / engine_count;

  // In vacuum thrust = momentum flux + p A, and for an ideal gas momentum flux = gamma M^2 p A.
  exit_pressure * exit_area * (1 + gamma * exit_mach ^ 2) = nozzle_thrust;
  momentum_flux = nozzle_thrust - exit_pressure * exit_area;
  exit_speed = if nozzle_flow > 0 then momentum_flux / nozzle_flow else 0;

  // Far from the exit the jet is a source flow, with (focus + 2) J / (2 pi x^2) on its axis.
  jet_length = sqrt((focus + 2) * momentum_flux / (2 * pi * visible_flux));

  render_throttle = min(nozzle_thrust / rated_thrust, 1);
  visual_length_fraction = min(jet_length / envelope_length, 1);
  intensity = efficacy * momentum_flux * exit_speed / 2;
  radius = max(exit_radius, (exit_radius ^ 2 * jet_length / 4) ^ (1 / 3));

  assert(exit_radius > 0 and exit_area > 0, "exit_radius and exit_area must be positive");
end PlumePhotometry;
