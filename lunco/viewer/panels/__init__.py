"""The parts of the viewer's window. Each draws itself from the `Desk`, once a frame."""
