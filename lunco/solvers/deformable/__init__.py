"""What ropes, cloth and soft blocks share: point masses that collide as a MuJoCo flex, and their attachments."""

KINDS = ("LunCoAttachment",)
