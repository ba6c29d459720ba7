model Pendulum "A uniform rod that hangs from a damped hinge, built from the Standard Library's MultiBody parts"
  import Modelica.Mechanics.MultiBody;
  import Modelica.Mechanics.Rotational;

  parameter Real length(unit = "m", min = 0) = 1;
  parameter Real mass(unit = "kg", min = 0) = 2;
  parameter Real damping(unit = "N.m.s/rad", min = 0) = 0.1 "Of the hinge";
  parameter Real gravity(unit = "m/s2") = 1.62;
  parameter Real release(unit = "rad") = 1 "The angle at time 0, from straight down";
  input Real torque(unit = "N.m") = 0 "On the hinge";
  output Real angle(unit = "rad") = hinge.phi;
  output Real load(unit = "N") = sqrt(hinge.frame_b.f*hinge.frame_b.f) "The force that the hinge carries";

  inner MultiBody.World world(g = gravity, enableAnimation = false);
  MultiBody.Joints.Revolute hinge(useAxisFlange = true, phi(start = release, fixed = true), w(fixed = true));
  MultiBody.Parts.Body rod(m = mass, r_CM = {0, -length/2, 0}, I_11 = mass*length^2/12, I_33 = mass*length^2/12);
  Rotational.Components.Damper friction(d = damping);
  Rotational.Sources.Torque drive(tau = torque);
equation
  connect(world.frame_b, hinge.frame_a);
  connect(hinge.frame_b, rod.frame_a);
  connect(hinge.support, friction.flange_a);
  connect(hinge.axis, friction.flange_b);
  connect(hinge.axis, drive.flange);
end Pendulum;
