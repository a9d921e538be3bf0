void untouched(void *);
void __enzyme_autodiff(void *, ...);

void request(void *p) { __enzyme_autodiff((void *)untouched, p, p); }
