CFLAGS = -O2 -Wall -Werror -MMD
LDLIBS = -lm
main: main.o model.o activation.o
