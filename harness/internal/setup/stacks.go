package setup

// stackRecipe is for the projects whose library the engine drives. They need no
// benchmark of their own.
func (p *project) stackRecipe() (r recipe, known bool) {
	configure := flagsIn("CPPFLAGS") + "./configure --prefix={prefix}"
	switch {
	case p.has("src/ucp/api/ucp.h"):
		r = recipe{found: "This is UCX.", shipped: "ucx", build: p.generated("./autogen.sh") + "contrib/configure-release --prefix={prefix}"}
	case p.has("include/rdma/fabric.h") && p.has("prov"):
		r = recipe{found: "This is libfabric.", shipped: "libfabric", build: p.generated("./autogen.sh") + "./configure --prefix={prefix}"}
	case p.has("src/include/mpi.h.in") && p.has("src/mpid"):
		// Given the system's pkg-config files, MPICH links all that a static libfabric would need, which is seldom installed.
		configure = "PKG_CONFIG_LIBDIR=none " + configure
		r = recipe{
			found: "This is MPICH.", shipped: "mpi", unneeded: []string{"modules/ucx"},
			build: p.generated("./autogen.sh --without-ucx --without-fortran --without-romio -yaksa-depth=1") + configure +
				" --with-device=ch4:ofi --disable-fortran --disable-cxx --disable-romio --disable-static",
		}
	case p.has("ompi/include/mpi.h.in"):
		// Version 5 replaced the man pages with Sphinx. Configure only warns of the flag that it lacks.
		r = recipe{
			found: "This is Open MPI.", shipped: "mpi",
			build: p.generated("./autogen.pl") + configure + " --disable-mpi-fortran --disable-oshmem --disable-sphinx --disable-man-pages",
		}
	default:
		return r, false
	}
	r.build += makeInstall
	return r, true
}
