/* Relaxed system-scope loads and stores of 1, 2, 4 or 8 aligned bytes. */
#ifndef GDASHMEM_PLATFORM_SIZED_ACCESS_H
#define GDASHMEM_PLATFORM_SIZED_ACCESS_H

GDA_FN uint64_t gda_load_system(const void *from, unsigned bytes)
{
    switch (bytes) {
    case 1:
        return GDA_LOAD_SYSTEM(uint8_t, from);
    case 2:
        return GDA_LOAD_SYSTEM(uint16_t, from);
    case 4:
        return GDA_LOAD_SYSTEM(uint32_t, from);
    default:
        return GDA_LOAD_SYSTEM(uint64_t, from);
    }
}

GDA_FN void gda_store_system(void *to, unsigned bytes, uint64_t value)
{
    switch (bytes) {
    case 1:
        GDA_STORE_SYSTEM(uint8_t, to, value);
        break;
    case 2:
        GDA_STORE_SYSTEM(uint16_t, to, value);
        break;
    case 4:
        GDA_STORE_SYSTEM(uint32_t, to, value);
        break;
    default:
        GDA_STORE_SYSTEM(uint64_t, to, value);
    }
}

#endif
