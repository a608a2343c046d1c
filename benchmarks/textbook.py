"""How many textbook formulas `collapse` recovers exactly from 400 clean rows, and how fast.

    OMP_NUM_THREADS=1 python benchmarks/textbook.py [part of a name ...]

The search was developed against these formulas, so expect fewer successes on others.
"""

# ruff: noqa: E501
import re
import sys
import time

import numpy as np
import pandas as pd
import sympy as sp

import pidsl

# name | output[unit] = formula | inputs, each name[unit] and uniform in 1..5 unless a range follows
FORMULAS = """\
normal density | f[1] = exp(-z**2/2)/sqrt(2*pi) | z[1]1..3
normal density of width s | f[1/m] = exp(-(x/s)**2/2)/(sqrt(2*pi)*s) | x[m]1..3 s[m]1..3
shifted normal density | f[1/m] = exp(-((x-a)/s)**2/2)/(sqrt(2*pi)*s) | x[m]1..3 a[m]1..3 s[m]1..3
Maxwell speeds | f[s/m] = sqrt(2/pi)*(m/E)**(3/2)*v**2*exp(-m*v**2/(2*E)) | m[kg]1..3 E[J] v[m/s]1..3
distance in a plane | d[m] = sqrt((b-a)**2+(q-p)**2) | a[m] b[m] p[m] q[m]
gravity along a line | F[N] = G*m*M/(b-a)**2 | G[N*m^2/kg^2] m[kg] M[kg] a[m]1..2 b[m]3..5
relativistic mass | M[kg] = m/sqrt(1-v**2/c**2) | m[kg] v[m/s]1..2 c[m/s]3..10
relativistic kinetic energy | E[J] = m*c**2*(1/sqrt(1-v**2/c**2)-1) | m[kg] v[m/s]1..2 c[m/s]3..10
work in a plane | W[J] = F*x+G*y | F[N] G[N] x[m] y[m]
dry friction | F[N] = mu*P | mu[1] P[N]
Coulomb force | F[N] = q*Q/(4*pi*eps*r**2) | q[C] Q[C] eps[F/m] r[m]
field on the axis of a ring | E[V/m] = q*z/(4*pi*eps*(z**2+a**2)**(3/2)) | q[C] z[m] a[m] eps[F/m]
Lorentz force | F[N] = q*(E+B*v*sin(th)) | q[C] E[V/m] B[T] v[m/s] th[1]
kinetic energy | E[J] = m*(u**2+v**2+w**2)/2 | m[kg] u[m/s] v[m/s] w[m/s]
change of gravitational energy | U[J] = G*m*M*(1/b-1/a) | G[N*m^2/kg^2] m[kg] M[kg] a[m] b[m]
vis-viva | v[m/s] = sqrt(G*M*(2/r-1/a)) | G[N*m^2/kg^2] M[kg] r[m]1..3 a[m]2..5
spring energy | U[J] = k*x**2/2 | k[N/m] x[m]
Lorentz position | X[m] = (x-u*t)/sqrt(1-u**2/c**2) | x[m]5..10 u[m/s]1..2 c[m/s]3..20 t[s]1..2
Lorentz time | T[s] = (t-u*x/c**2)/sqrt(1-u**2/c**2) | x[m] u[m/s]1..2 c[m/s]3..10 t[s]
Lorentz energy | W[J] = (E-u*p)/sqrt(1-u**2/c**2) | E[J] p[kg*m/s] u[m/s]1..2 c[m/s]3..10
relativistic momentum | p[kg*m/s] = m*v/sqrt(1-v**2/c**2) | m[kg] v[m/s]1..2 c[m/s]3..10
sum of velocities | w[m/s] = (u+v)/(1+u*v/c**2) | u[m/s] v[m/s] c[m/s]
centre of mass | r[m] = (m*a+M*b)/(m+M) | m[kg] M[kg] a[m] b[m]
elastic collision | w[m/s] = ((m-M)*u+2*M*v)/(m+M) | m[kg] M[kg] u[m/s] v[m/s]
torque | T[N*m] = r*F*sin(th) | r[m] F[N] th[1]0..5
mean energy of an oscillator | E[J] = m*(w**2+W**2)*x**2/4 | m[kg] w[1/s] W[1/s] x[m]
Snell refraction | a[1] = asin(n*sin(th)) | n[1]0..1 th[1]
range of a projectile | R[m] = v**2*sin(2*th)/g | v[m/s] g[m/s^2] th[1]0.1..1.5
focal length | f[m] = 1/(1/a+n/b) | a[m] b[m] n[1]
law of cosines | x[m] = sqrt(a**2+b**2-2*a*b*cos(p-q)) | a[m] b[m] p[1] q[1]
grating | I[W/m^2] = J*sin(n*th/2)**2/sin(th/2)**2 | J[W/m^2] n[1] th[1]
single slit | I[W/m^2] = J*(sin(pi*a/l)/(pi*a/l))**2 | J[W/m^2] a[m] l[m]2..5
angle of diffraction | th[1] = asin(l/(n*d)) | l[m]1..2 d[m]2..5 n[1]
Larmor power | P[W] = q**2*a**2/(6*pi*eps*c**3) | q[C] a[m/s^2] eps[F/m] c[m/s]
scattered power | P[W] = 4*pi/3*eps*c*E**2*r**2*w**4/(w**2-W**2)**2 | eps[F/m] c[m/s] E[V/m] r[m] w[1/s]1..2 W[1/s]3..5
damped resonance | x[m] = F/(m*sqrt((W**2-w**2)**2+g**2*w**2)) | F[N] m[kg] W[1/s] w[1/s] g[1/s]
Doppler shift | w[1/s] = W/(1-v/c) | W[1/s] v[m/s]1..2 c[m/s]3..10
relativistic Doppler shift | w[1/s] = W*(1+v/c)/sqrt(1-v**2/c**2) | W[1/s] v[m/s]1..2 c[m/s]3..10
two-beam interference | I[W/m^2] = A+B+2*sqrt(A*B)*cos(d) | A[W/m^2] B[W/m^2] d[1]
Malus | I[W/m^2] = J*cos(th)**2 | J[W/m^2] th[1]
Bohr radius | r[m] = eps*h**2/(pi*m*q**2) | eps[F/m] h[J*s] m[kg] q[C]
energy of a gas | E[J] = p*V/(g-1) | p[Pa] V[m^3] g[1]2..5
barometric law | n[1/m^3] = N*exp(-m*g*x/(k*T)) | N[1/m^3] m[kg] g[m/s^2] x[m] k[J/K] T[K]
van der Waals | p[Pa] = E/(V-b)-a/V**2 | E[J] V[m^3]3..8 b[m^3]1..2 a[J*m^3]
Planck spectrum | L[J/m^2] = h*w**3/(pi**2*c**2*(exp(h*w/(k*T))-1)) | h[J*s] w[1/s] c[m/s] k[J/K] T[K]
isothermal work | W[J] = n*k*T*log(B/A) | n[1] k[J/K] T[K] A[m^3] B[m^3]
speed of sound | c[m/s] = sqrt(g*p/rho) | g[1] p[Pa] rho[kg/m^3]
rocket equation | v[m/s] = u*log(1+M/m) | u[m/s] M[kg] m[kg]
energy and momentum | E[J] = sqrt(p**2*c**2+m**2*c**4) | p[kg*m/s] m[kg] c[m/s]
anharmonic response | x[m] = a*(cos(w*t)+e*cos(w*t)**2) | a[m]1..3 w[1/s]1..3 t[s]1..3 e[1]1..3
conduction | P[W] = k*(U-T)*A/d | k[W/(m*K)] T[K] U[K] A[m^2] d[m]
charging capacitor | V[V] = U*(1-exp(-t/(R*C))) | U[V] t[s] R[ohm] C[F]
dipole potential | V[V] = p*cos(th)/(4*pi*eps*r**2) | p[C*m] th[1]1..3 eps[F/m] r[m]
transverse dipole field | E[V/m] = 3*p*z*sqrt(x**2+y**2)/(4*pi*eps*r**5) | p[C*m] x[m]1..3 y[m]1..3 z[m]1..3 r[m]1..3 eps[F/m]
dipole field by angle | E[V/m] = 3*p*cos(th)*sin(th)/(4*pi*eps*r**3) | p[C*m] th[1]1..3 eps[F/m] r[m]
strength of a dipole field | E[V/m] = p*sqrt(1+3*cos(th)**2)/(4*pi*eps*r**3) | p[C*m] th[1] eps[F/m] r[m]
energy of a charged ball | E[J] = 3*q**2/(20*pi*eps*r) | q[C] eps[F/m] r[m]
field in a dielectric | E[V/m] = s/(eps*(1+chi)) | s[C/m^2] eps[F/m] chi[1]
bound electron | x[m] = q*E/(m*(W**2-w**2)) | q[C] E[V/m] m[kg] W[1/s]3..5 w[1/s]1..2
series impedance | Z[ohm] = sqrt(R**2+(w*L-1/(w*C))**2) | R[ohm] w[1/s] L[H] C[F]
aligned dipoles | n[1/m^3] = N*(1+p*E*cos(th)/(k*T)) | N[1/m^3] p[C*m]1..3 E[V/m]1..3 th[1]1..3 k[J/K]1..3 T[K]1..3
polarisation | P[C/m^2] = n*a*eps*E/(1-n*a/3) | n[1/m^3]0..1 a[m^3]0..1 eps[F/m] E[V/m]
Clausius-Mossotti | K[1] = 1+n*a/(1-n*a/3) | n[1/m^3]0..1 a[m^3]0..1
Fresnel reflectance | R[1] = ((n-m)/(n+m))**2 | n[1] m[1]
field of a wire | B[T] = I/(2*pi*eps*c**2*r) | I[A] eps[F/m] c[m/s] r[m]
dipole energy | U[J] = -p*E*cos(th) | p[C*m] E[V/m] th[1]
moving charge | V[V] = q/(4*pi*eps*r*(1-v/c)) | q[C] eps[F/m] r[m] v[m/s]1..2 c[m/s]3..10
coaxial capacitor | C[F] = 2*pi*eps*L/log(b/a) | eps[F/m] L[m] a[m]1..2 b[m]3..5
wave guide | k[1/m] = sqrt(w**2/c**2-pi**2/d**2) | w[1/s]4..6 c[m/s]1..2 d[m]2..4
two-level population | n[1/m^3] = N/(exp(mu*B/(k*T))+exp(-mu*B/(k*T))) | N[1/m^3] mu[J/T]1..3 B[T]1..3 k[J/K]1..3 T[K]1..3
paramagnet | M[A/m] = n*mu*tanh(mu*B/(k*T)) | n[1/m^3] mu[J/T] B[T] k[J/K] T[K]
water waves | w[1/s] = sqrt(g*k*tanh(k*h)) | g[m/s^2] k[1/m]0.2..2 h[m]0.2..2
mean field | x[1] = mu*B/E+mu*a*M/(eps*c**2*E) | mu[J/T] B[T] E[J] a[1] M[A/m] eps[F/m] c[m/s]
shear modulus | G[Pa] = Y/(2*(1+s)) | Y[Pa] s[1]
Bose occupation | n[1] = 1/(exp(h*w/(2*pi*k*T))-1) | h[J*s] w[1/s] k[J/K] T[K]
Fermi occupation | n[1] = 1/(exp((E-mu)/(k*T))+1) | E[J] mu[J] k[J/K]1..2 T[K]1..2
quantum oscillator | E[J] = h*w/(exp(h*w/(k*T))-1) | h[J*s] w[1/s] k[J/K] T[K]
two-state flopping | P[1] = sin(2*pi*E*t/h)**2 | E[J]1..2 t[s]1..2 h[J*s]1..4
driven transition | P[1] = E*t/h*sin((w-W)*t/2)**2/((w-W)*t/2)**2 | E[J]1..3 t[s]1..3 h[J*s]1..3 w[1/s] W[1/s]
Einstein heat capacity | C[J/K] = 3*k*(U/T)**2*exp(U/T)/(exp(U/T)-1)**2 | k[J/K] U[K] T[K]
spin in a field | E[J] = mu*sqrt(A**2+B**2+C**2) | mu[J/T] A[T] B[T] C[T]
band energy | E[J] = 2*U*(1-cos(k*d)) | U[J] k[1/m] d[m]
diode | I[A] = J*(exp(q*V/(k*T))-1) | J[A] q[C]1..2 V[V]1..2 k[J/K]1..2 T[K]1..2
damped oscillation | x[m] = a*exp(-g*t)*cos(w*t) | a[m] g[1/s]0.1..1 t[s]1..3 w[1/s]1..3
angular distribution | f[1] = b*(1+a*cos(th)) | a[1] b[1] th[1]
hydrogen levels | E[J] = -m*q**4/(8*eps**2*h**2*n**2) | m[kg] q[C] eps[F/m] h[J*s] n[1]
Rutherford | A[m^2] = (q*Q/(16*pi*eps*E*sin(th/2)**2))**2 | q[C] Q[C] eps[F/m] E[J] th[1]1..3
Rydberg lines | k[1/m] = R*(1/n**2-1/m**2) | R[1/m] n[1] m[1]
Compton scattering | W[J] = E/(1+E*(1-cos(th))/(m*c**2)) | E[J]1..3 m[kg]1..3 c[m/s]1..3 th[1]1..3
Kepler ellipse | r[m] = a*(1-e**2)/(1+e*cos(th)) | a[m] e[1]0.1..0.9 th[1]
Friedmann | H[1/s] = sqrt(8*pi*G*rho/3-k*c**2/a**2) | G[N*m^2/kg^2]1..3 rho[kg/m^3]1..3 k[1]1..2 c[m/s]1..2 a[m]1..3
block on a slope | a[m/s^2] = g*(sin(th)-mu*cos(th)) | g[m/s^2] th[1]0.1..1.5 mu[1]0.1..1
eccentricity | e[1] = sqrt(1+2*E*L**2/(m*k**2)) | E[J]1..3 L[J*s]1..3 m[kg]1..3 k[J*m]1..3
Doppler shift at an angle | w[1/s] = W*sqrt(1-v**2/c**2)/(1+v*cos(th)/c) | W[1/s] v[m/s]1..3 c[m/s]4..6 th[1]0..6
image force of a sphere | F[N] = q**2*a*d/(4*pi*eps*(d**2-a**2)**2) | q[C] eps[F/m] a[m]1..3 d[m]4..6
potential on the axis of a disc | V[V] = s*(sqrt(z**2+a**2)-z)/(2*eps) | s[C/m^2] z[m] a[m] eps[F/m]
Langevin | M[A/m] = n*mu*(1/tanh(mu*B/E)-E/(mu*B)) | n[1/m^3] mu[J/T] B[T] E[J]
Lennard-Jones | U[J] = 4*E*((s/r)**12-(s/r)**6) | E[J] s[m]1..1.5 r[m]1.2..2.5
phase of a resonator | p[1] = atan(g*w/(W**2-w**2)) | g[1/s] w[1/s]1..2 W[1/s]3..5
fall with drag | v[m/s] = u*tanh(g*t/u) | u[m/s] g[m/s^2]1..2 t[s]1..2
"""
QUANTITY = re.compile(r"(\w+)\[(.*?)\](?:([\d.]+?)\.\.([\d.]+))?")


def experiment(equation: str, inputs: str, seed: int) -> tuple[str, pd.DataFrame]:
    """A model and its table."""
    left, right = equation.split(" = ")
    output, *quantities = QUANTITY.findall(f"{left} {inputs}")
    rng = np.random.default_rng(seed)
    columns = {
        n: rng.uniform(float(low or 1), float(high or 5), 400) for n, _, low, high in quantities
    }
    symbols = {name: sp.Symbol(name) for name in columns}
    formula = sp.lambdify(symbols.values(), sp.parse_expr(right, symbols), dummify=True)
    columns[output[0]] = formula(*columns.values())
    declarations = "".join(f"param {name} [{unit}]\n" for name, unit, _, _ in [output, *quantities])
    return f"{declarations}collapse {output[0]}", pd.DataFrame(columns)


def is_exact(result, fresh: pd.DataFrame) -> bool:
    """Whether the law holds to round-off on new rows, with no decimal in place of an exact number."""
    ratio = (result.law.rhs / result.law.lhs).subs(result.groups)
    symbols = list(ratio.free_symbols)
    values = sp.lambdify(symbols, ratio, dummify=True)(*(fresh[s.name].to_numpy() for s in symbols))
    return not ratio.atoms(sp.Float) and np.quantile(abs(values - 1), 0.95) < 1e-9


def main(wanted: list[str]) -> None:
    records = []
    for number, line in enumerate(FORMULAS.splitlines()):
        name, equation, inputs = line.split(" | ")
        if wanted and not any(part in name for part in wanted):
            continue
        text, table = experiment(equation, inputs, seed=number)
        start = time.process_time()
        [result] = pidsl.parse(text).run(data=table)
        seconds = time.process_time() - start
        fresh = experiment(equation, inputs, seed=1000 + number)[1]
        outcome = (
            "none" if result.law is None else "exact" if is_exact(result, fresh) else "inexact"
        )
        print(
            f"{name:32} {outcome:8} {seconds:5.2f} s  {'' if result.law is None else result.law}",
            flush=True,
        )
        records.append((outcome, seconds))
    table = pd.DataFrame(records, columns=["outcome", "seconds"])
    print(table.outcome.value_counts().to_string(header=False))
    print(f"median {table.seconds.median():.2f} s, longest {table.seconds.max():.2f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
