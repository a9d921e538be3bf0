struct Base {
  virtual ~Base() = default;
  float weight;
};

struct Record : Base {
  explicit Record(double &target);
  static int count;
  double &target, sum;
};

extern "C" void untouched(Record &record) { (void)record; }
