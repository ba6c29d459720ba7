model Series "The plate's exact temperature rise at two points, as a cosine series. The heater is on the line y = 0"
  constant Real pi = 3.141592653589793;
  constant Integer M = 20, N = 7 "Terms along x and y. The first that is left out is under 1e-4 of the mean's";
  parameter Real width(unit = "m") = 0.18, height(unit = "m") = 0.12;
  parameter Real centre(unit = "m") = -0.03, spread(unit = "m") = 0.012;
  parameter Real capacity = 243, conductance = 0.0167, loss = 10;
  parameter Real x[2] = {-0.01, 0.07}, y[2] = {0.01, -0.04};
  input Real power(unit = "W") = 0;
  output Real near(unit = "K"), far(unit = "K");
protected
  parameter Real kx[M] = {(m - 1) * pi / width for m in 1:M};
  parameter Real ky[N] = {(n - 1) * 2 * pi / height for n in 1:N};
  Real a[M, N](each start = 0, each fixed = true);
equation
  for m in 1:M loop
    for n in 1:N loop
      capacity * der(a[m, n]) = power * min(m, 2) * min(n, 2) / (width * height) * cos(kx[m] * (centre + width / 2))
        * exp(-spread ^ 2 * (kx[m] ^ 2 + ky[n] ^ 2) / 2) - (loss + conductance * (kx[m] ^ 2 + ky[n] ^ 2)) * a[m, n];
    end for;
  end for;
  near = sum(cos(kx[m] * (x[1] + width / 2)) * sum(a[m, n] * cos(ky[n] * y[1]) for n in 1:N) for m in 1:M);
  far = sum(cos(kx[m] * (x[2] + width / 2)) * sum(a[m, n] * cos(ky[n] * y[2]) for n in 1:N) for m in 1:M);
end Series;
