model Mismatch "How far a value is from what it should be, as a share of that"
  input Real measured = 0;
  input Real expected = 0;
  output Real error(unit = "1");
equation
  error = (measured - expected) / max(abs(expected), 1e-9);
end Mismatch;
