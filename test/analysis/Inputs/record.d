struct Record {
  int id;
  float[] samples;
  immutable double weight;
}

extern (C) void untouched(Record* record) {}
