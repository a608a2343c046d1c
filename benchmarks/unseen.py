"""Formulas that were written down before the search was, and never used to develop it.

The format is that of `textbook.py`. Once a change is made for the sake of one of them, it belongs
there instead.
"""

# ruff: noqa: E501
PHYSICS = """\
escape speed | v[m/s] = sqrt(2*G*M/r) | G[N*m^2/kg^2] M[kg] r[m]
Poiseuille flow | Q[m^3/s] = pi*p*r**4/(8*mu*L) | p[Pa] r[m] mu[Pa*s] L[m]
Debye length | l[m] = sqrt(eps*E/(n*q**2)) | eps[F/m] E[J] n[1/m^3] q[C]
magnetic pressure | p[Pa] = B**2/(2*mu) | B[T] mu[H/m]
Atwood machine | a[m/s^2] = g*(M-m)/(M+m) | g[m/s^2] M[kg]3..8 m[kg]1..2
uniform acceleration | s[m] = u*t+a*t**2/2 | u[m/s] t[s] a[m/s^2]
Bernoulli | P[Pa] = p+rho*v**2/2+rho*g*h | p[Pa]5..25 rho[kg/m^3] v[m/s] g[m/s^2]1..3 h[m]1..3
conical pendulum | T[s] = 2*pi*sqrt(L*cos(th)/g) | L[m] th[1]0.1..1.2 g[m/s^2]
banked curve | v[m/s] = sqrt(g*r*tan(th)) | g[m/s^2] r[m] th[1]0.1..1.2
screened potential | V[V] = q*exp(-r/l)/(4*pi*eps*r) | q[C] r[m] l[m] eps[F/m]
field of a loop | B[T] = mu*I*a**2/(2*(a**2+z**2)**(3/2)) | mu[H/m] I[A] a[m] z[m]
gravitational time dilation | T[s] = t*sqrt(1-2*G*M/(r*c**2)) | t[s] G[N*m^2/kg^2]1..2 M[kg]1..2 r[m]2..5 c[m/s]2.5..4
damped frequency | w[1/s] = sqrt(k/m-b**2/(4*m**2)) | k[N/m]2..5 m[kg] b[kg/s]1..2
low-pass gain | U[V] = V/sqrt(1+(w*R*C)**2) | V[V] w[1/s]0.2..2 R[ohm]1..2 C[F]1..2
power into a load | P[W] = V**2*R/(R+r)**2 | V[V] R[ohm] r[ohm]
catenary | y[m] = a*(cosh(x/a)-1) | a[m]2..5 x[m]
heat kernel | c[kg/m] = m*exp(-x**2/(4*D*t))/sqrt(4*pi*D*t) | m[kg] x[m] D[m^2/s] t[s]
lensmaker | P[1/m] = (n-1)*(1/a+1/b) | n[1]1.3..2.5 a[m] b[m]
net radiation | q[W/m^2] = s*(T**4-U**4) | s[W/(m^2*K^4)] T[K]3..5 U[K]1..2.5
travelling wave | y[m] = a*sin(k*x-w*t) | a[m] k[1/m]1..2 x[m]1..2 w[1/s]1..2 t[s]1..2
"""
CORRELATIONS = """\
Blasius friction | f[1] = 0.3164*Re**-0.25 | Re[1]4e3..1e5
Whitaker sphere | Nu[1] = 2+(0.4*sqrt(Re)+0.06*Re**(2/3))*Pr**0.4 | Re[1]4..7e4 Pr[1]0.7..300
Prandtl-Schlichting | c[1] = 0.455/(log(Re)/log(10))**2.58 | Re[1]1e5..1e9
Altshul | f[1] = 0.11*(e+68/Re)**0.25 | Re[1]4e3..1e7 e[1]1e-5..3e-2
Toth isotherm | q[1] = b*p/(1+(b*p)**0.6)**(1/0.6) | b[1/Pa]0.1..5 p[Pa]0.1..20
Sisko fluid | eta[Pa*s] = E*(1+4.2*(l*g)**-0.65) | E[Pa*s]1..5 l[s]0.3..3 g[1/s]0.1..100
Casson fluid | tau[Pa] = (sqrt(Y)+sqrt(mu*g))**2 | Y[Pa]1..5 mu[Pa*s]0.3..3 g[1/s]0.1..30
Mooney suspension | r[1] = exp(2.5*f/(1-1.35*f)) | f[1]0.01..0.42
Avrami | X[1] = 1-exp(-(k*t)**2.4) | k[1/s]0.3..1 t[s]0.3..2.5
Voce hardening | s[Pa] = S-(S-Y)*exp(-14*e) | S[Pa]3..6 Y[Pa]1..2 e[1]0.005..0.3
Cunningham slip | C[1] = 1+Kn*(1.257+0.4*exp(-1.1/Kn)) | Kn[1]0.02..20
Watson latent heat | h[J/kg] = H*(1-T/U)**0.38 | H[J/kg]1..5 T[K]1..3 U[K]5..8
Eucken conductivity | k[W/(m*K)] = mu*(c+1.25*R) | mu[Pa*s]1..5 c[J/(kg*K)]1..9 R[J/(kg*K)]0.5..3
van Genuchten | S[1] = (1+(a*h)**1.8)**(-0.444) | a[1/m]0.5..3 h[m]0.05..20
Moser growth | m[1/s] = M*s**2/(K**2+s**2)-d | M[1/s]2..5 s[kg/m^3]1..9 K[kg/m^3]0.5..2 d[1/s]0.02..0.2
hydraulic jump | r[1] = (sqrt(1+8*Fr**2)-1)/2 | Fr[1]1.3..12
Brayton work | w[1] = t*(1-r**-0.286)-(r**0.286-1) | t[1]4..6 r[1]3..20
Prandtl-Taylor analogy | St[1] = f/2/(1+5*sqrt(f/2)*(Pr-1)) | f[1]0.002..0.012 Pr[1]0.7..30
Brinkman channel | q[1] = 1-tanh(x)/x | x[1]0.3..20
Heckel compaction | D[1] = 1-0.55*exp(-p/Y) | p[Pa]0.2..9 Y[Pa]1..4
"""
LONG = """\
thick cylinder | s[Pa] = p*a**2/(b**2-a**2)*(1+b**2/r**2) | p[Pa] a[m]1..2 b[m]4..6 r[m]2..4
loaded cantilever | y[m] = q*x**2*(6*L**2-4*L*x+x**2)/(24*B) | q[N/m] x[m]1..3 L[m]3..6 B[N*m^2]
trajectory | y[m] = h+x*tan(th)-g*x**2/(2*v**2*cos(th)**2) | h[m]3..6 x[m]1..2 th[1]0.2..1 g[m/s^2]1..2 v[m/s]2..4
slider crank | x[m] = r*cos(th)+sqrt(l**2-r**2*sin(th)**2) | r[m]1..2 l[m]3.5..6 th[1]0.2..6
Fabry-Perot | T[1] = (1-R)**2/((1-R)**2+4*R*sin(d/2)**2) | R[1]0.1..0.7 d[1]0.5..6
transmissibility | T[1] = sqrt((1+(2*z*r)**2)/((1-r**2)**2+(2*z*r)**2)) | z[1]0.1..0.8 r[1]0.2..3
principal stress | s[Pa] = (a+b)/2+sqrt((a-b)**2/4+t**2) | a[Pa] b[Pa] t[Pa]
decay chain | n[1] = N*a/(b-a)*(exp(-a*t)-exp(-b*t)) | N[1] a[1/s]0.1..0.5 b[1/s]1..3 t[s]0.3..4
barrier transmission | T[1] = 1/(1+sinh(k)**2/(4*e*(1-e))) | k[1]0.3..2.5 e[1]0.1..0.75
Redlich-Kwong | p[Pa] = R*T/(V-b)-a/(sqrt(T)*V*(V+b)) | R[J/K]2..5 T[K]2..5 V[m^3]3..8 b[m^3]1..2 a[J*m^3*K^0.5]
"""
