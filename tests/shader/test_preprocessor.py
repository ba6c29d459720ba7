import pytest

from tests.helpers import RED, at, front_camera, material, shaded

SHOW = "@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f { return vec4f(shown(), 1.0); }"


def shown(sim, count=1):
    sim.render((count, 1))
    return sim._twin.renderer.target.linear()[0, :, :3].tolist()


def test_conditions_follow_the_engines_the_files_and_each_prims_symbols(simulate):
    shader = """#ifndef STEPS
#define STEPS 2
#endif
#define OWN
#import "lib.wgsl"
fn shown() -> vec3f {
#ifdef VERTEX_UVS_A
  #ifdef FINE
    let a = 1.0;
  #else ifdef ABSENT
    not WGSL #{ABSENT}
    #import nothing::{
        at_all }
    //!@default nothing 1
  #else if STEPS >= 2
    let a = 2.0;
  #else
    let a = 3.0;
  #endif
#else
    let a = 4.0;
#endif
    return vec3f(a, #{STEPS}.0, FROM_LIBRARY);
}
"""
    library = "#ifdef OWN\nconst FROM_LIBRARY = 5.0;\n#else\nconst FROM_LIBRARY = 6.0;\n#endif"
    stage = front_camera(width=6)
    for n, symbols in enumerate([[], ["FINE", "STEPS=7"], ["STEPS = 1"]]):
        stage += material(f"L{n}", "s.wgsl", f"uniform string[] info:wgsl:defines = {symbols}")
        stage += shaded(f"B{n}", at((2 * n - 2, 0, 0)), look=f"L{n}")
    sim = simulate(stage, {"s.wgsl": shader + SHOW, "lib.wgsl": library})
    assert shown(sim, 3) == [[2, 2, 5], [1, 7, 5], [3, 1, 5]] and not list(sim.diagnostics)


def test_modules_keep_their_own_names(simulate):
    shader = """#import "one.wgsl"::level as first
#import my::tools::{
    level as second,  // a comment }
    Pair,
}
#import my::tools as t
fn level() -> f32 { return 100.0; }
fn shown() -> vec3f { return vec3f(first() + level(), second() + Pair(10.0).level, t::twice() + my::tools::level()); }
"""
    tools = """#define_import_path my::tools
struct Pair { level: f32 }
fn level() -> f32 { return 2.0; }
fn twice() -> f32 { return 2.0 * level(); }"""
    files = {"s.wgsl": shader + SHOW, "one.wgsl": "fn level() -> f32 { return 1.0; }", "any_name.wgsl": tools}
    assert shown(simulate(material("Look", "s.wgsl") + shaded("Box") + front_camera(width=1), files)) == [[101, 12, 6]]


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("\n#ifdef A", "s.wgsl:2", "never ends"),
        ("\n#endif", "s.wgsl:2", "no condition"),
        ("#ifdef A\n#else\n#else\n#endif", "s.wgsl:3", "no condition"),
        ("#ifdef A && B\n#endif", "s.wgsl:1", "cannot read this condition"),
        ("#if A > 1\n#endif", "s.wgsl:1", "A is not defined"),
        ("\nconst a = #{A};", "s.wgsl:2", "A is not defined"),
        ("#include <a>", "s.wgsl:1", "#include is not supported"),
        ("#define A 1\n#define A 2", "s.wgsl:2", "A is already 1"),
        ('#import "lib.wgsl"\n#define BROKEN', "s.wgsl:2", "too late"),
        ('#define BROKEN\n#import "lib.wgsl"', "lib.wgsl:5", "expected expression"),
        ("#ifdef A\n\n\n#endif\nconst a = ;", "s.wgsl:5", "expected expression"),
        ("\nconst a = noise::b;", "s.wgsl:2", "noise is not imported"),
    ],
)
def test_errors_keep_their_file_and_line(stage, cli, text, place, said):
    files = {"s.wgsl": f"{text}\n{RED}", "lib.wgsl": "#ifndef BROKEN\n\n\n#else\nconst b = ;\n#endif"}
    done = cli("check", stage(material("Look", "s.wgsl") + shaded("Box"), files))
    assert done.status == 2 and f"{place}: " in done.err and said in done.err


def test_a_directive_may_stand_at_the_top_of_each_file(simulate):
    top = "diagnostic(off, derivative_uniformity);\n"
    files = {
        "s.wgsl": top + '#import "own.wgsl"\n' + SHOW,
        "own.wgsl": top + "fn shown() -> vec3f { return vec3f(0.5); }",
    }
    assert shown(simulate(material("Look", "s.wgsl") + shaded("B") + front_camera(width=1), files)) == [[0.5] * 3]
