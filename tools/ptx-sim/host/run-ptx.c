/* Launches a kernel whose one parameter is a buffer of zeroed 32-bit words, and prints the words.
 */
#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned number(const char *text) { return (unsigned)strtoul(text, NULL, 10); }

int main(int count, char **arguments) {
  if (count != 6 && count != 7) {
    fputs("usage: run-ptx FILE KERNEL BLOCKS THREADS WORDS [SHARED_BYTES]\n", stderr);
    return 2;
  }
  Gpu gpu = open_gpu(arguments[1]);
  Shape shape = {
      {number(arguments[3])}, {number(arguments[4])}, count == 7 ? number(arguments[6]) : 0};
  size_t length = number(arguments[5]);
  int *words = allocate_zeros(length, sizeof *words);
  CUdeviceptr buffer = upload(&gpu, words, length * sizeof *words);
  run_kernel(&gpu, arguments[2], shape, (void *[]){&buffer});
  download(&gpu, words, buffer, length * sizeof *words);
  for (size_t i = 0; i < length; i++)
    printf("%d%c", words[i], i + 1 < length ? ' ' : '\n');
  free(words);
  close_gpu(&gpu);
  return 0;
}
