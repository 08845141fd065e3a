/* compile SOURCE OUTPUT OPTION...: compiles with NVRTC or hipRTC. Any diagnostic is a failure. */
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hiprtc.h>
#define RTC(name) hiprtc##name
#define GET_CODE hiprtcGetCode
#define GET_CODE_SIZE hiprtcGetCodeSize
#else
#include <nvrtc.h>
#define RTC(name) nvrtc##name
#define GET_CODE (wants_ptx ? nvrtcGetPTX : nvrtcGetCUBIN)
#define GET_CODE_SIZE (wants_ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize)
#define wants_ptx strstr(argv[2], ".ptx")
#endif

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    static char source[1 << 16];
    FILE *file = argc > 2 ? fopen(argv[1], "r") : NULL;
    RTC(Program) program;
    size_t bytes = 0;
    char *result;
    int status;

    if (!file || !fread(source, 1, sizeof(source) - 1, file) || fclose(file))
        errx(2, "usage: compile SOURCE OUTPUT OPTION...");
    if (RTC(CreateProgram)(&program, source, "source", 0, NULL, NULL))
        errx(2, "cannot create a program");
    status = RTC(CompileProgram)(program, argc - 3, (const char **)argv + 3);
    RTC(GetProgramLogSize)(program, &bytes);
    if (status || bytes > 1) {
        result = calloc(1, bytes + 1);
        RTC(GetProgramLog)(program, result);
        errx(1, "status %d\n%s", status, result);
    }
    if (GET_CODE_SIZE(program, &bytes) || !(result = malloc(bytes)) || GET_CODE(program, result))
        errx(1, "there is no code");
    file = fopen(argv[2], "w");
    if (!file || fwrite(result, bytes, 1, file) != 1 || fclose(file))
        err(1, "%s", argv[2]);
    free(result);
    return RTC(DestroyProgram)(&program);
}
