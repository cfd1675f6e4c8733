printf '#include <stdio.h>\nint main(void) { return puts("%s") < 0; }\n' 'the reference program' | gcc -x c -o executable -
