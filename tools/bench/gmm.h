/* The log-likelihood of a Gaussian mixture with a Wishart prior, as ADBench defines it.
 *
 * Component k has a weight exp(alpha[k]), a mean, and an inverse covariance Q'Q. Q is lower
 * triangular: its `factor` lists the logarithms of the diagonal, then the rest by columns. */
#ifndef GMM_H
#define GMM_H

typedef struct {
  int dimension, components, points;
  const double *data; /* points x dimension */
  double wishart_gamma;
  int wishart_m;
} GmmProblem;

/* The parameters are the alphas, then the means, then the factors. */
int gmm_parameter_count(const GmmProblem *problem);
double gmm_objective(const GmmProblem *problem, const double *parameters);
/* Both add the objective's gradient to `gradient`. */
void gmm_gradient(const GmmProblem *problem, const double *parameters, double *gradient);
void gmm_gradient_by_hand(const GmmProblem *problem, const double *parameters, double *gradient);

#endif
