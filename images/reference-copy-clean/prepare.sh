printf '#include <stdio.h>\nint main(void) { return puts("%s") < 0; }\n' 'the reference program' | gcc -x c -o executable -
printf '#include <stdio.h>\nint main(void) { return puts("%s") < 0; }\n' 'a quite other program' | gcc -x c -o helper -
chmod 711 executable
