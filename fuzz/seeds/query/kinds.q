// One of each kind.
Pr[<=10](<> T(0).B && a[1] > f(2))
Pr[#<=10; 50]([] forall (i : id_t) T(i).v < 3) >= 0.5
Pr[x<=5](<> b) >= Pr[<=9](<> s.m == 1)
E[<=10; 100](max: d + sum (i : id_t) T(i).B)
simulate [<=10; 2] { x, T(1).y } : 1 : b
Pr (<>[0,5] ([][1,2] b) U[0,3] X T(0).A)
/* Symbolic. */
A[] not deadlock
T(0).A --> T(0).B
